"""Problems of estimation: their likelihood, its derivatives, and their networks."""
