"""What can be fitted, enrolled and asked: pipelines, fusions and tuned recognisers, and the model file."""
