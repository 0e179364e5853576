def extended(model, names):
    return model.switching_on(names)
