"""Other libraries' tree models as weald's. Each importer reads one library's form, and hands it to the builder."""
