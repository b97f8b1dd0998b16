def last(masks):
    return 11 - masks[:, ::-1].argmax(axis=1)
