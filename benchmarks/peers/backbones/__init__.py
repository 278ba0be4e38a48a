"""ssd's networks in PyTorch. `layers.Backbone` is what each but the flagship provides."""
