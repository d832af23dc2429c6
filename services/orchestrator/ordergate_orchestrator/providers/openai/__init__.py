"""OpenAI's two APIs, as OpenAI, Azure and compatible servers speak them."""
