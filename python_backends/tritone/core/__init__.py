"""What every other package needs: errors, tensors, the home folder and liveness."""
