"""People who sign in: who they are, what they may do in each project, and how they get in."""

from doctriage.accounts.links import first_admin_link, sign_in_link

__all__ = ["first_admin_link", "sign_in_link"]
