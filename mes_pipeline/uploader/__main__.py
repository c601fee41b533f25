"""`python -m mes_uploader`."""

from .main import main

main()
