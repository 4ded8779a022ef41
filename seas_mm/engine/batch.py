"""Keep the recipe's global batch on any number of processes."""

from seas_mm.errors import InputError


def batch_per_rank(batch_size: int, planned_ranks: int, ranks: int) -> int:
    """Share a batch written for ``planned_ranks`` processes among ``ranks``."""
    total = batch_size * planned_ranks
    if total % ranks:
        raise InputError(
            f"the config's global batch of {total} does not divide among {ranks} processes. To "
            f"train with another, pass --cfg-options planned_ranks={ranks} "
            "train_dataloader.batch_size=N, with N images for each process"
        )
    return total // ranks
