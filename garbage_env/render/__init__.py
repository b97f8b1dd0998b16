"""Text and pictures of the table. They draw on `account.View`, which holds no hidden card."""
