"""Where componentize-py mounts each folder during the build. The component's own files have the same paths."""

STANDARD_LIBRARY = "/python"
PROJECT = "/0"
SDK = "/1"
DEPENDENCIES = "/2"
