"""An index behind HTTP, with pages for those who ask and those who moderate."""
