"""The competing networks. The catalogue names them; lightseg never imports them."""
