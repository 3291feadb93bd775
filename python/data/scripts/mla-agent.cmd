@"%~dp0longhaul.exe" mla %*
