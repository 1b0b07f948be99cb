"""The experiments of Liu and Lai's section 5 and Appendix A."""
