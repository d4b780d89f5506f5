"""The real servers that the tests use, on loopback. Only the kubelet is played."""
