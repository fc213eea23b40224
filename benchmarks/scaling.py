def scaling():
    "x"
