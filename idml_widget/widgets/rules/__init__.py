"""The rule widget; js/rules is its view."""
