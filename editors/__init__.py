"""The editors' plug-ins, which `warmline setup` installs from here."""
