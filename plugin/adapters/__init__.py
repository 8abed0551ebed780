"""One package a platform. Each imports its platform's library, so import only the one in use."""
