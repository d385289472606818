"""EditSum's Edit module: revise a prototype summary by how its code differs from ours."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from codesum.summarizers.base import Generated
from codesum.summarizers.editsum_words import END, PAD, START, UNKNOWN, Vocabulary
from codesum.summarizers.folder import Design
from codesum.summarizers.torch_beam import Scores, search_logits

_RANKS = 12


class Inputs(NamedTuple):
    """Padded word ids. Each row holds at least one id that is not padding."""

    prototype: Tensor
    inserted: Tensor
    deleted: Tensor


class _Attention(nn.Module):
    """Additive attention: a weighted sum of values, with weights from each value and a query."""

    def __init__(self, value_size: int, query_size: int, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(value_size, size)
        self.query = nn.Linear(query_size, size, bias=False)
        self.score = nn.Linear(size, 1, bias=False)

    def forward(self, values: Tensor, keys: Tensor, real: Tensor, queries: Tensor) -> Tensor:
        scores = self.score(torch.tanh(keys[:, None] + self.query(queries)[:, :, None]))[..., 0]
        return scores.masked_fill(~real[:, None], -torch.inf).softmax(-1) @ values


class _Encoded(NamedTuple):
    states: Tensor
    keys: Tensor
    real: Tensor
    edit: Tensor


class EditSumNetwork(nn.Module):
    """A Bi-LSTM over the prototype, an edit vector, and an LSTM decoder with attention."""

    def __init__(self, design: Design, vocabulary: Vocabulary, dropout: float = 0.0) -> None:
        super().__init__()
        self.design = design
        width, hidden = design.embedding_size, design.hidden_size
        self.summary_words = nn.Embedding(len(vocabulary.summary), width)
        self.encoder = nn.LSTM(width, hidden // 2, batch_first=True, bidirectional=True)
        encoded = hidden // 2 * 2
        self.insertion = _Attention(width, encoded, width)
        self.deletion = _Attention(width, encoded, width)
        self.edit = nn.Linear(2 * width, width)
        self.decoder = nn.LSTM(2 * width, hidden, batch_first=True)
        self.attention = _Attention(encoded, hidden, width)
        self.dropout = nn.Dropout(dropout)
        features = width + hidden + encoded
        if design.shared_words:
            # One table for code, summary and output lets a word be written on first sight in code.
            self.ranks = nn.Embedding(_RANKS, width)
            self.output = nn.Linear(features + width, width)
            self.output_bias = nn.Parameter(torch.zeros(len(vocabulary.summary)))
            for table in (self.summary_words, self.ranks):
                nn.init.normal_(table.weight, std=width**-0.5)
        else:
            self.code_words = nn.Embedding(len(vocabulary.code), width)
            self.output = nn.Linear(features, len(vocabulary.summary))

    def _embed_summary(self, ids: Tensor) -> Tensor:
        scale = self.design.embedding_size**0.5 if self.design.shared_words else 1
        return self.dropout(self.summary_words(ids) * scale)

    def _pool(self, attention: _Attention, ids: Tensor, query: Tensor) -> Tensor:
        if self.design.shared_words:
            # Words come in the order of the code, the name's first, and early ones matter most.
            values = self._embed_summary(ids)
            ranks = torch.arange(ids.shape[1], device=ids.device).clamp(max=_RANKS - 1)
            keys = attention.key(values + self.ranks(ranks) * self.design.embedding_size**0.5)
        else:
            values = self.dropout(self.code_words(ids))
            keys = attention.key(values)
        return attention(values, keys, ids != PAD, query)

    def encode(self, inputs: Inputs) -> _Encoded:
        """Return the prototype's states and the edit vector."""
        real = inputs.prototype != PAD
        embedded = self._embed_summary(inputs.prototype)
        packed = pack_padded_sequence(embedded, real.sum(1).cpu(), True, enforce_sorted=False)
        outputs, (final, _) = self.encoder(packed)
        states = pad_packed_sequence(outputs, batch_first=True)[0]
        last = torch.cat([final[0], final[1]], dim=-1)[:, None]
        inserted = self._pool(self.insertion, inputs.inserted, last)
        deleted = self._pool(self.deletion, inputs.deleted, last)
        edit = torch.tanh(self.edit(torch.cat([inserted, deleted], dim=-1)))
        return _Encoded(states, self.attention.key(states), real, edit)

    def decode(
        self, previous: Tensor, encoded: _Encoded, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Return what the output layer reads after each previous word, and the LSTM's state."""
        embedded = self._embed_summary(previous)
        edit = encoded.edit.expand(-1, previous.shape[1], -1)
        hidden, new_state = self.decoder(torch.cat([embedded, edit], dim=-1), state)
        context = self.attention(encoded.states, encoded.keys, encoded.real, hidden)
        parts = [embedded, hidden, context, *([edit] if self.design.shared_words else [])]
        return self.dropout(torch.cat(parts, dim=-1)), new_state

    def logits(self, features: Tensor) -> Tensor:
        """Return scores over the summary vocabulary."""
        output = self.output(features)
        if not self.design.shared_words:
            return output
        return nn.functional.linear(output, self.summary_words.weight, self.output_bias)

    def forward(self, inputs: Inputs, target: Tensor) -> Tensor:
        """Return the mean loss of targets that begin with START and finish with END."""
        features, _ = self.decode(target[:, :-1], self.encode(inputs))
        real = target[:, 1:] != PAD
        return nn.functional.cross_entropy(self.logits(features[real]).float(), target[:, 1:][real])

    @torch.inference_mode()
    def generate(self, inputs: Inputs) -> list[Generated]:
        """Write a summary for each row by beam search; the unknown word is never chosen."""
        encoded, state = self.encode(inputs), None

        def step(rows: Tensor, tokens: Tensor) -> Scores:
            nonlocal encoded, state
            encoded = _Encoded(*(part[rows] for part in encoded))
            first, kept = state is None, (state[0][:, rows], state[1][:, rows]) if state else None
            features, state = self.decode(tokens[:, None], encoded, kept)
            logits = self.logits(features[:, 0]).float()
            logits[:, [PAD, UNKNOWN, START, *([END] if first else [])]] = -torch.inf
            return logits, features[:, 0]

        rows = torch.arange(len(inputs.prototype), device=inputs.prototype.device)
        scores = step(rows, torch.full_like(rows, START))
        width = min(self.design.beam, scores[0].shape[-1] - END - 1)
        return search_logits(scores, step, END, width, self.design.summary_tokens)
