"""What every layer needs: errors, limits, files, stored fields, requests and generations."""
