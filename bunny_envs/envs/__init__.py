"""The environments: AEC, the batch, and views of them for other libraries."""
