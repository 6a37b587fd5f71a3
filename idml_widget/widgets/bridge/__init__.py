"""What both widgets share: messages, background work and reruns. js/bridge is its other end."""
