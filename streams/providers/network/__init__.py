"""HTTP/1.1 under httpx, on the llhttp parser.

httpx's own transport and aiohttp's cost more CPU than all the rest of a job. Those that are built on reqwest cannot
tell whether a request that timed out was sent, and refuse self-signed certificates that OpenSSL accepts.
"""
