"""Who a face belongs to: profiles, the gallery, the open-set decision, and evidence over a visit."""
