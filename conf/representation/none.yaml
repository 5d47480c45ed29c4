# For models that never see the code.
{}
