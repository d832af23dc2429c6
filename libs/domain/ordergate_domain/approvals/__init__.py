"""What an approver may change in a proposal."""
