"""Reply parents: HGAT and a Siamese head (Liang et al.)."""
