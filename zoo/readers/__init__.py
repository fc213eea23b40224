"""Files and device exports, read into the containers of `zoo.data`."""
