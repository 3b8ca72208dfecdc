import math

import entmax
import pytest
import torch

from methods.sagl import Branch, loss_terms
from methods.sagl.entmax import entmax15


@pytest.mark.parametrize("scale", [0, 0.01, 1, 30, 1e4])
@pytest.mark.parametrize("width", [1, 7, 1000])
def test_entmax_and_its_gradient_agree_with_its_authors_package(scale, width):
    scores, direction = torch.randn(2, 9, width, generator=torch.manual_seed(0))
    ours, theirs = (scale * scores).requires_grad_(), (scale * scores).double().requires_grad_()
    found, expected = entmax15(ours), entmax.entmax15(theirs, dim=-1)
    found.backward(direction)
    expected.backward(direction.double())

    torch.testing.assert_close(found, expected.float(), atol=1e-4, rtol=0)
    torch.testing.assert_close(ours.grad, theirs.grad.float(), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("gate", "sums"), [(-50.0, [[6, 0], [6, 0], [0, 6]]), (50.0, [[5, 1], [5, 1], [2, 4]])]
)
def test_rows_attend_to_their_like_alone_until_the_gate_flattens_the_graph(gate, sums):
    branch = Branch(2, 2, dropout=0.0).requires_grad_(False)
    branch.head = torch.nn.Identity()
    branch.queries.copy_(torch.eye(2))
    branch.keys.copy_(torch.eye(2))
    branch.gate[-1].bias.fill_(gate)

    found = branch(torch.tensor([[3.0, 0], [3, 0], [0, 3]]))

    torch.testing.assert_close(found, torch.tensor(sums).float().softmax(dim=1))


def test_the_loss_takes_no_logarithm_of_the_pseudo_label_and_is_one_sided():
    first, second = [0.8, 0.2], [0.4, 0.6]
    terms = [term.item() for term in loss_terms(torch.tensor([[first], [second]]))]

    diversity = sum(share * math.log(share) for share in first + second)
    assert terms == pytest.approx([-1.2, diversity, -0.4 * math.log(0.8) - 0.6 * math.log(0.2)])
