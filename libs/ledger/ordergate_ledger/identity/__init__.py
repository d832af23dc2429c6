"""Users, their rights and tokens, sign-ins and webhooks."""
