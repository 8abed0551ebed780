"""Topic shifts: Siamese BiGRU with attention (Chen and Qiu)."""
