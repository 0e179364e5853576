import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from friedmann.networks.accelerator import shuffled
from friedmann.networks.shuffle import encipher, grid


@pytest.mark.parametrize("count", [1, 2, 3, 127, 128, 4900, 100_000, 636_718])
def test_cipher_permutes_its_grid(count):
    bits, height = grid(count)
    cells = np.arange(height << bits, dtype=np.uint32)
    assert count <= len(cells) <= count + 2 * np.sqrt(count)
    np.testing.assert_array_equal(np.sort(encipher(cells, np.uint32([7]), 3, bits, height)), cells)


def test_every_epoch_is_a_fresh_and_even_shuffle():
    count, epochs = 203, jnp.arange(4000, dtype=jnp.uint32)
    orders = np.asarray(jax.jit(jax.vmap(lambda epoch: shuffled(count, jnp.uint32(1), epoch)))(epochs), int)
    assert (np.sort(orders, axis=1) == np.arange(count)).all()
    assert stats.chisquare(np.bincount(orders[:, 0], minlength=count)).pvalue > 1e-3
    neighbours = (orders[:, 1] - orders[:, 0]) % count
    assert stats.chisquare(np.bincount(neighbours, minlength=count)[1:]).pvalue > 1e-3
