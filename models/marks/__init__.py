"""What each message does for a reader: asks, answers, settles, matters, or is noise or outdated."""
