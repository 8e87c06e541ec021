"""Documents and results on their way in and out: imports, uploads, exports, webhooks and deletion."""
