"""What the hospital sends unasked: images by C-STORE, and orders and reports by HL7."""
