"""The exports of other products, each mapped onto `Entry`."""
