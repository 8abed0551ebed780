"""Keywords, titles and excerpts of a conversation; and the optional LLM that words them."""
