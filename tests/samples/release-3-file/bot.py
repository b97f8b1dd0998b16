from helper import last


def agent(observations, masks):
    return last(masks)
