"""Running a model and keeping its runs. Worker processes import from here, so the modules stay light."""
