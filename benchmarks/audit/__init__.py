"""Does pincom deliver the precision asked for, and with how many calls? See docs/audit.md."""
