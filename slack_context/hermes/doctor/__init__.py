"""`doctor` and `trace`. The gateway never imports them."""
