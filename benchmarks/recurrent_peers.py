"""A zoo architecture rebuilt from stock Keras layers and from PyTorch's `nn.LSTM`.

The peers get every advantage that keeps their answer right: plain sigmoid gates, no handling of
missing values, and no mask unless the batch is ragged.
"""

import warnings

import numpy as np


def wiring_of(model):
    """(name, units, sources) for each LSTM of a zoo model, and the names that reach its head."""
    import keras

    import zoo

    reads = {id(x): [name] for name, x in model.input.items()}
    cells, ends = [], []
    for layer in model.layers:
        given = [reads.get(id(x), []) for x in keras.tree.flatten(layer.input)]
        if isinstance(layer, zoo.layers.LSTM | zoo.layers.SharedLSTM):
            for index, output in enumerate(keras.tree.flatten(layer.output)):
                name = f"{layer.name}_{index}"
                cells.append((name, layer.units, given[index]))
                ends += [] if layer.return_sequences else [name]
                reads[id(output)] = [name]
        elif given and layer.name != "padding":
            reads[id(layer.output)] = [name for names in given for name in names]
    return cells, ends


def stock_keras_model(modalities, static, wiring, masked):
    import keras
    from keras import layers

    def join(names):
        return layers.concatenate([h[n] for n in names]) if len(names) > 1 else h[names[0]]

    warnings.filterwarnings("ignore", ".*does not support masking")  # each is given its mask
    cells, ends = wiring
    inputs = {name: keras.Input((None, count), name=name) for name, count in modalities.items()}
    h = dict(inputs)
    inputs["static"] = keras.Input((static,), name="static")
    if masked:
        inputs["mask"] = keras.Input((None,), dtype="bool", name="mask")
    for name, units, sources in cells:
        layer = layers.LSTM(units, dropout=0.1, return_sequences=name not in ends)
        layer.supports_masking = False
        h[name] = layer(join(sources), mask=inputs.get("mask"))
    x = layers.concatenate([layers.BatchNormalization()(join(ends)), inputs["static"]])
    for units in (128, 64):
        x = layers.BatchNormalization()(layers.Dense(units, "relu")(x))
    return keras.Model(inputs, layers.Dense(1, "sigmoid")(x))


class KerasRunner:
    def __init__(self, model, jit_compile="auto"):
        self.model = model
        model.compile("adam", "binary_crossentropy", jit_compile=jit_compile)

    def train(self, x, y):
        self.model.train_on_batch(x, y)

    def predict(self, x):
        return self.model.predict_on_batch(x)


class TorchRunner:
    def __init__(self, modalities, static, wiring):
        import torch
        from torch import nn

        self.cells, self.ends = wiring
        widths = dict(modalities)
        self.layers = nn.ModuleDict()
        for name, units, sources in self.cells:
            self.layers[name] = nn.LSTM(sum(widths[source] for source in sources), units)
            widths[name] = units
        features = sum(widths[name] for name in self.ends)
        self.layers["norm"] = nn.BatchNorm1d(features)
        self.layers["head"] = nn.Sequential(
            *(nn.Linear(features + static, 128), nn.ReLU(), nn.BatchNorm1d(128)),
            *(nn.Linear(128, 64), nn.ReLU(), nn.BatchNorm1d(64), nn.Linear(64, 1)),
        )
        self.optimizer = torch.optim.Adam(self.layers.parameters(), fused=True)

    def logits(self, x):
        import torch

        h = {n: torch.from_numpy(a).transpose(0, 1) for n, a in x.items() if a.ndim == 3}
        for name, _, sources in self.cells:
            joined = torch.cat([h[s] for s in sources], -1) if len(sources) > 1 else h[sources[0]]
            if self.layers.training:
                joined = joined * torch.dropout(torch.ones(joined.shape[1:]), 0.1, True)
            h[name] = self.layers[name](joined)[0]
        last = (x["mask"].sum(1) - 1, np.arange(len(x["mask"]))) if "mask" in x else -1
        features = self.layers["norm"](torch.cat([h[name][last] for name in self.ends], -1))
        return self.layers["head"](torch.cat([features, torch.from_numpy(x["static"])], -1))[:, 0]

    def train(self, x, y):
        import torch

        if not self.layers.training:
            self.layers.train()
        self.optimizer.zero_grad()
        loss = torch.nn.functional.binary_cross_entropy_with_logits
        loss(self.logits(x), torch.from_numpy(y)).backward()
        self.optimizer.step()

    def predict(self, x):
        import torch

        if self.layers.training:
            self.layers.eval()
        with torch.inference_mode():
            return torch.sigmoid(self.logits(x)).numpy()
