"""Front ends that turn sound and pictures into features."""
