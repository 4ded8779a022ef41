# The paper's recipe, aimed at a 12 GB card. Checkpointing changes no result. Accumulation keeps
# the batch of 8 for the optimiser, but batch norms and triplet mining see 4 images at a time, and
# the OIM memory moves twice a step.
_base_ = "seas_convnext_prw.py"

model = dict(with_cp=True)
train_dataloader = dict(batch_size=4)
optim_wrapper = dict(accumulative_counts=2)
auto_scale_lr = dict(base_batch_size=4)
