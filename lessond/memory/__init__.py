"""Memory in two layers: capture writes only the temporary one, review only the permanent one."""
