"""RangeNet++ (Milioto et al., 2019): project the scan, run the network, and carry its classes back."""
