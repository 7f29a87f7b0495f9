"""The re-ranker's DeBERTa in torch, with a low-rank adapter, written to train quickly on a CPU.

It computes in bfloat16, projects only the distances that a batch has, and in the last layer
updates only the token that the score is read from.
"""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import safetensors.torch
import torch
from torch.nn import functional

RANK = 16
SCALE = 2  # Of the product of an adapter's two matrices.
LAYERS, HEADS, WIDTH, EPSILON = 12, 6, 384, 1e-7
NO_DISTANCE = 256  # The row of the relative positions' table for a token and itself.
BATCH, PART = 32, 16  # Each part of a batch has a core to itself.
WARM_UP = 30
STEPS_BETWEEN_SAVES = 20
LINEAR = [
    *(f"attention.self.{each}_proj" for each in ("query", "key", "value")),
    *(f"{each}.dense" for each in ("attention.output", "intermediate", "output")),
]


class AdaptedLinear(torch.autograd.Function):
    """Multiplies by a merged weight, and gives gradients to its two low-rank factors alone."""

    @staticmethod
    def forward(context, states, merged, bias, down, up):
        context.save_for_backward(states, merged, down, up)
        return functional.linear(states, merged, bias)

    @staticmethod
    def backward(context, gradient):
        states, merged, down, up = context.saved_tensors
        of_states = gradient @ merged if context.needs_input_grad[0] else None
        of_down = (gradient @ up).T @ states
        of_up = ((states @ down.T).T @ gradient).T
        return of_states, None, None, SCALE * of_down, SCALE * of_up


class Skew(torch.autograd.Function):
    """Turns scores by token and distance into scores by token and token."""

    @staticmethod
    def view(scores):
        heads, batch, rows, distances = scores.shape
        strides = (*scores.stride()[:2], distances - 1, 1)
        return scores.as_strided((heads, batch, rows, distances // 2), strides, distances // 2)

    @staticmethod
    def forward(context, scores):
        context.shape = scores.shape
        return Skew.view(scores)

    @staticmethod
    def backward(context, gradient):
        whole = gradient.new_zeros(context.shape)
        Skew.view(whole).copy_(gradient)
        return whole


class Model:
    """Scores pairs, given as lists of at most 128 token ids."""

    def __init__(self, weights_file, dtype=torch.bfloat16):
        torch.manual_seed(0)
        torch.set_num_threads(1)  # Each core takes a part of the batch instead.
        self.dtype = dtype
        self.base = safetensors.torch.load_file(weights_file)
        self.trained = {
            name: self.base[name].float() for name in ("classifier.weight", "classifier.bias")
        }
        self.adapted = [f"deberta.encoder.layer.{n}.{k}" for n in range(LAYERS) for k in LINEAR]
        for name in self.adapted:
            outputs, inputs = self.base[f"{name}.weight"].shape
            self.trained[f"{name}.down"] = (2 * torch.rand(RANK, inputs) - 1) / math.sqrt(inputs)
            self.trained[f"{name}.up"] = torch.zeros(outputs, RANK)
        for each in self.trained.values():
            each.requires_grad_()
        self.weights = {name: each.to(dtype) for name, each in self.base.items()}
        self.merge()

    @torch.no_grad()
    def merge(self, trained=None):
        """Brings the merged weights up to date with the adapter, or with another one."""
        for name, values in (trained or {}).items():
            self.trained[name].copy_(values)
        for name in self.adapted:
            up, down = self.trained[f"{name}.up"], self.trained[f"{name}.down"]
            merged = self.base[f"{name}.weight"].float().addmm_(up, down, alpha=SCALE)
            self.weights[f"{name}.weight"] = merged.to(self.dtype)

    def save(self, path):
        """Writes the adapter as the product reads it: each weight gains `up @ down`."""
        scaled = {n: SCALE * v if n.endswith(".up") else v for n, v in self.trained.items()}
        safetensors.torch.save_file({n: v.detach().half() for n, v in scaled.items()}, path)

    def load(self, path):
        saved = safetensors.torch.load_file(path)
        self.merge({n: v / SCALE if n.endswith(".up") else v for n, v in saved.items()})

    def logits(self, pairs):
        # Few distinct lengths, since the kernels are compiled for each.
        length = -(-max(map(len, pairs)) // 8) * 8
        ids = torch.tensor([[*pair, *[0] * (length - len(pair))] for pair in pairs])
        padding = ((ids == 0) * -1e4).to(self.dtype)[None, :, None, :]
        states = self.weights["deberta.embeddings.word_embeddings.weight"][ids.flatten()]
        states = self.normalize("deberta.embeddings", states)
        table = self.weights["deberta.encoder.rel_embeddings.weight"]
        table = self.normalize("deberta.encoder", table[NO_DISTANCE - length :][: 2 * length + 1])
        for number in range(LAYERS):
            updated = states[::length].contiguous() if number == LAYERS - 1 else states
            name = f"deberta.encoder.layer.{number}"
            attended = self.attend(f"{name}.attention.self", updated, states, table, padding)
            attended = self.linear(f"{name}.attention.output.dense", attended)
            states = self.normalize(f"{name}.attention.output", attended + updated)
            hidden = functional.gelu(self.linear(f"{name}.intermediate.dense", states))
            hidden = self.linear(f"{name}.output.dense", hidden)
            states = self.normalize(f"{name}.output", hidden + states)
        pooler = [self.base[f"pooler.dense.{part}"].float() for part in ("weight", "bias")]
        pooled = functional.gelu(functional.linear(states.float(), *pooler))
        return pooled @ self.trained["classifier.weight"][0] + self.trained["classifier.bias"]

    def attend(self, name, updated, states, table, padding):
        def by_head(projection, rows):
            projected = self.linear(f"{name}.{projection}_proj", rows)
            return projected.view(len(rows), HEADS, -1).transpose(0, 1).contiguous()

        def by_pair(rows):
            return rows.unflatten(1, (padding.shape[1], -1))

        scale = 1 / math.sqrt(3 * WIDTH / HEADS)
        queries, keys = by_head("query", updated) * scale, by_head("key", states)
        to_distances = queries @ by_head("key", table[1:].flip(0)).mT
        from_distances = keys @ (by_head("query", table[:-1]) * scale).mT
        scores = by_pair(queries) @ by_pair(keys).mT + padding + Skew.apply(by_pair(to_distances))
        scores = scores + Skew.apply(by_pair(from_distances)).mT[:, :, : scores.shape[2]]
        attended = scores.softmax(-1) @ by_pair(by_head("value", states))
        return attended.permute(1, 2, 0, 3).reshape(-1, WIDTH)

    def linear(self, name, states):
        frozen = [self.weights[f"{name}.{part}"] for part in ("weight", "bias")]
        factors = [self.trained[f"{name}.{part}"].to(self.dtype) for part in ("down", "up")]
        return AdaptedLinear.apply(states, *frozen, *factors)

    def normalize(self, name, states):
        weights = [self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")]
        return functional.layer_norm(states, [WIDTH], *weights, EPSILON)

    def gradients(self, examples):
        """Returns these examples' share of a batch's loss, and its gradients."""
        pairs, targets = zip(*examples, strict=True)
        loss = functional.binary_cross_entropy_with_logits(
            self.logits(pairs), torch.tensor(targets), reduction="sum"
        )
        return loss.item() / BATCH, torch.autograd.grad(loss / BATCH, list(self.trained.values()))


def batches_of(examples):
    """Returns the batches of one pass. The examples of each are of like length."""
    chance = random.Random(0)
    ordered = sorted(examples, key=lambda example: (len(example[0]), chance.random()))
    batches = [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]
    chance.shuffle(batches)
    return [[each[at : at + PART] for at in range(0, len(each), PART)] for each in batches]


def train(model, examples, rate, checkpoint):
    """Makes one pass over (token ids, target) examples, or the rest of the checkpoint's pass."""
    batches = batches_of(examples)
    optimizer = torch.optim.AdamW(model.trained.values(), rate, fused=True)
    done, losses = 0, []
    if checkpoint.exists():
        done, trained, state = torch.load(checkpoint)
        model.merge(trained)
        optimizer.load_state_dict(state)
    # Tiny gradients would take the processor's slow path.
    with ThreadPoolExecutor(initializer=torch.set_flush_denormal, initargs=[True]) as pool:
        for step, parts in enumerate(batches[done:], done + 1):
            loss, gradients = zip(*pool.map(model.gradients, parts), strict=True)
            for parameter, *shares in zip(model.trained.values(), *gradients, strict=True):
                parameter.grad = sum(shares).contiguous()
            torch.nn.utils.clip_grad_norm_(model.trained.values(), 1)
            share = min(step / WARM_UP, 1 - (step - 1) / len(batches))
            optimizer.param_groups[0]["lr"] = rate * share
            optimizer.step()
            model.merge()
            losses.append(sum(loss))
            if step % STEPS_BETWEEN_SAVES == 0 or step == len(batches):
                partial = checkpoint.with_suffix(".partial")
                torch.save((step, model.trained, optimizer.state_dict()), partial)
                partial.replace(checkpoint)
                mean, losses = sum(losses) / len(losses), []
                print(f"Step {step} of {len(batches)}: loss {mean:.3f}", flush=True)
