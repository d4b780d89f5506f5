"""Tests on a real kubelet, in a qemu guest."""
