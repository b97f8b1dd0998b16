def add_arguments(p): pass
def run(p): pass
