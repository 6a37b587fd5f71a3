"""The public methods of `CohortModel`, by purpose. They turn ids into rows and back."""
