"""The Open Inference Protocol (V2, REST), with the binary tensors that its clients send."""
